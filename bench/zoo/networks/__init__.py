"""One module for each exporter, so that a change to one exports no other's network again."""
