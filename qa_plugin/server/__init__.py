"""The web application behind `qa serve`."""
