"""The adapter with a planted fault, to show a failing run: SET keeps the key's expiry."""

import adapter


class KeepsExpiry(adapter.Adapter):
    def command(self, name, args):
        return super().command(name, args) + (["KEEPTTL"] if name == "set" else [])


adapter.main(KeepsExpiry)
