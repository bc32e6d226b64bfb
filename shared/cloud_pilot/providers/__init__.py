"""One adapter per cloud, in a package named after the provider type. Only the gate calls them."""
