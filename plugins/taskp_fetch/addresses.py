"""Which addresses a fetch may connect to."""

from __future__ import annotations

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Only recent versions of Python know all of it as private.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


def is_public(text: str) -> bool:
    """Whether an IP address lies on the public internet, as does any IPv4 address inside it."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or carried:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not (address.is_multicast or address in _PROTOCOL_ASSIGNMENTS)


def is_allowed(host: str, port: int, allow_hosts: Iterable[str]) -> bool:
    """Whether an entry names this host, with its port or with none."""
    host = host.lower().removesuffix(".")
    written = f"[{host}]" if ":" in host else host
    names = (host, written, f"{written}:{port}")
    return any(entry.strip().lower() in names for entry in allow_hosts)
