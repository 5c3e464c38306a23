import pytest

from taskp_fetch.addresses import is_allowed, is_public

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1
    192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1
    ff0e::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]
)
def test_public_addresses(address):
    assert is_public(address)


def test_an_entry_names_one_host_and_perhaps_its_port():
    entries = ["Wiki.Example", "localhost:3000", "[::1]:80"]
    assert is_allowed("wiki.example.", 443, entries)
    assert is_allowed("localhost", 3000, entries) and is_allowed("::1", 80, entries)
    assert not is_allowed("localhost", 22, entries)
    assert not is_allowed("a.wiki.example", 443, entries)
