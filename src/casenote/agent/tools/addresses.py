"""Which addresses a fetch may connect to."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from casenote.errors import InputError

NAT64 = IPv6Network("64:ff9b::/96")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        inner = IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        if inner is not None:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def checked_addresses(host: str, allowed: Collection[str]) -> list[str]:
    """Resolve `host` once. Connect only to these, so that a second lookup cannot give another answer."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"The host {host} was not found. Check the URL.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if "*" not in allowed and host not in allowed and not all(map(is_public, addresses)):
        raise InputError(f"{host} is a private address, which the user has not allowed.")
    return addresses
