"""A real-time cold-start recommender for streaming radio.

`Client` and `AsyncClient` talk to a running firstspin. `Recommender` needs none.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firstspin.clients.api import AsyncClient, Client
    from firstspin.recommender import Recommender

__all__ = ["AsyncClient", "Client", "Recommender"]

# Every command imports this package, so each name is loaded only when it is asked for.
_MODULES = {"AsyncClient": "clients.api", "Client": "clients.api", "Recommender": "recommender"}


def __dir__() -> list[str]:
    return [*globals(), *__all__]


if not TYPE_CHECKING:  # a type checker would otherwise accept any name

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'firstspin' has no attribute {name!r}")
        return getattr(import_module(f"firstspin.{_MODULES[name]}"), name)
