"""From a data set's labels to model folders."""
