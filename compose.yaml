# PROJECT=/path/to/my-volcano docker compose up survey mlflow ash
# Each port is published on the host's loopback only. See docs/operations.md.
x-service: &service
  image: volclass
  build:
    context: .
    args:
      UID: ${PROJECT_UID:-1000}
  volumes:
    - ${PROJECT:?set PROJECT to the project's folder}:/project
    - cache:/home/volclass/.cache
  init: true
  restart: unless-stopped

services:
  survey:
    <<: *service
    command: volclass survey serve --host 0.0.0.0 --port 7700
    ports: ["127.0.0.1:7700:7700"]

  mlflow:
    <<: *service
    command: mlflow ui --workers 1 --host 0.0.0.0 --port 5000
    ports: ["127.0.0.1:5000:5000"]

  ash:
    <<: *service
    command: mlflow models serve -m models:/ash@champion --env-manager local --timeout 900 --host 0.0.0.0 --port 5001
    ports: ["127.0.0.1:5001:5001"]

  seismic:
    <<: *service
    command: mlflow models serve -m models:/seismic@champion --env-manager local --timeout 900 --host 0.0.0.0 --port 5002
    ports: ["127.0.0.1:5002:5002"]

volumes:
  cache:
