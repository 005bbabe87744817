"""Joins the artists that format 1 had split, such as "Rihanna" and "Rihanna feat. JAY-Z"."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from firstspin.names import artist_key, lead_artist
from firstspin.store.backup.format_1.values import OldArtist


@dataclass
class Joined:
    """The artists that remain keep their numbers, so that the trained models still fit."""

    artists: list[OldArtist] = field(default_factory=list)  # those that remain
    heirs: dict[int, int] = field(default_factory=dict)  # each of the others -> whom it joined
    identities: dict[str, int] = field(default_factory=dict)


def join(artists: Sequence[OldArtist], identities: Mapping[str, int]) -> Joined:
    """Artists with different ids stay apart. A name in the catalogue stays whole."""
    named = {number for known_as, number in identities.items() if known_as.startswith("=")}
    listed = {artist_key(artist.name) for artist in artists if _is_listed(artist)}
    joined, by_name = Joined(), defaultdict[str, list[OldArtist]](list)
    for artist in artists:
        if (name := _name_of(artist, listed)) is None:
            # It keeps its plays, but "Unknown Artist" is never to be recommended.
            hidden = {} if artist.operator_id else {"withdrawn": b"true"}
            joined.artists.append(replace(artist, catalog=artist.catalog | hidden))
        elif artist.number in named:
            by_name[artist_key(name)].append(artist)
        else:  # the later of two namesakes, which only its id finds
            joined.artists.append(replace(artist, name=name))

    for key, group in by_name.items():
        group.sort(key=lambda each: (not _is_listed(each), artist_key(each.name) != key))
        apart = [each for each in group if each.operator_id][1:]
        head, *others = (each for each in group if each not in apart)
        joined.identities[f"={key}"] = head.number
        joined.heirs |= {each.number: head.number for each in others}
        for each in _as_one(head, others), *apart:
            joined.artists.append(replace(each, name=_name_of(each, listed) or each.name))
    for artist in joined.artists:
        if artist.operator_id:
            joined.identities[f"#{artist.operator_id}"] = artist.number
    return joined


def _is_listed(artist: OldArtist) -> bool:
    return "listed" in artist.catalog


def _name_of(artist: OldArtist, listed: Collection[str]) -> str | None:
    return artist.name if artist_key(artist.name) in listed else lead_artist(artist.name)


def _as_one(head: OldArtist, others: Sequence[OldArtist]) -> OldArtist:
    """Withdrawing a stray spelling must not take its artist off the air."""
    catalog, operator_id = head.catalog, head.operator_id
    for other in others:
        facts = {k: v for k, v in other.catalog.items() if k not in ("withdrawn", "playable")}
        catalog, operator_id = facts | catalog, operator_id or other.operator_id
    return replace(head, catalog=catalog, operator_id=operator_id)
