"""batchrecon_proxy, over shards on real servers."""
