"""From a PyTorch module to a network for a Step. Only this package imports PyTorch."""
