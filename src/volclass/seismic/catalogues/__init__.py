"""Reading earthquake catalogues as agencies write them."""
