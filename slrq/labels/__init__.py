"""Labels, as class folders and tables give them."""
