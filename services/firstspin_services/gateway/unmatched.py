"""The answer to a request that was carried out, though a name in it matched nothing."""

from collections.abc import Sequence

import msgspec
from starlette.responses import Response

from firstspin.catalog import ArtistRef
from firstspin.listens import Text
from firstspin_services.gateway.messages import json_response


class Unknown(msgspec.Struct, omit_defaults=True):
    artist: Text
    artist_id: Text | None = None
    track: Text | None = None


class Unmatched(msgspec.Struct):
    """The request holds for these names too, should anyone ever listen to them."""

    unmatched: list[Unknown]


def answer_unmatched(artists: Sequence[ArtistRef], track: Text | None = None) -> Response:
    """204 if there are none."""
    if not artists:
        return Response(status_code=204)
    return json_response(Unmatched([Unknown(a.artist, a.artist_id, track) for a in artists]))
