from volclass.cli.main import main

main()
