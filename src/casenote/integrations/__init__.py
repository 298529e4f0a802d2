"""Adapters for agent frameworks. Each module needs the extra of its name, and works over a `Memory` or a `Client`."""
