"""What is known of a user, what they say of artists, and erasing them."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np
from fastapi import FastAPI, HTTPException, Request, Response
from msgspec import UNSET, UnsetType

from firstspin.arrays import numbers
from firstspin.catalog import ArtistRef
from firstspin.listens import Text, check_name, named_by_position
from firstspin.models.pictures.neighbors import guess_group
from firstspin.store.backup.format_1.ties import in_earlier_order
from firstspin.store.listeners.merging import Merges
from firstspin.store.listeners.reading import AvatarStatus
from firstspin.store.listeners.users import Member, Opinion
from firstspin_services.gateway.messages import Backfill, documented, json_response, read_json
from firstspin_services.gateway.state import Gateway
from firstspin_services.gateway.unmatched import Unmatched, answer_unmatched

USER = "/v1/users/{user:name}"


class Profile(msgspec.Struct):
    user: str
    playcounts: dict[str, int]  # most played first
    liked: list[str]
    picks: list[str]
    dislikes: list[str]
    like_after: int
    avatar_status: AvatarStatus
    group: str | None
    guessed_group: str | None
    city: str | None


class Details(msgspec.Struct, forbid_unknown_fields=True):
    """An absent field stays as it is, and null removes one."""

    group: str | UnsetType | None = UNSET
    city: str | UnsetType | None = UNSET


class UserDetails(Details, kw_only=True):
    user: Text


class Merge(msgspec.Struct, forbid_unknown_fields=True):
    into: Text


def add_routes(app: FastAPI, gateway: Gateway) -> None:
    users, serving, settings = gateway.users, gateway.serving, gateway.settings
    clock, merges = gateway.context.clock, Merges(gateway.context.database)

    def changes_in(details: Details) -> dict[str, str]:
        given = {"group": details.group, "city": details.city}
        changes = {k: (v or "").strip() for k, v in given.items() if v is not UNSET}
        for field, value in changes.items():
            if value:
                check_name(field, value, settings.max_name_length)
        return changes

    @app.get(USER, **documented(ok=Profile))
    async def profile(user: str) -> Response:
        """Playcounts, likes and the state of the avatar."""
        listener = await serving.listener(user, "picture-neighbors")
        if listener.number is None:
            raise HTTPException(404, "There is no such user.")
        if listener.name != user:
            raise HTTPException(404, "This user has been merged into another.")
        evidence = listener.evidence
        played = dict(zip(evidence.played.tolist(), evidence.plays.tolist(), strict=True))
        plays = Counter(await in_earlier_order(gateway.context.database, user, played))
        label = await labels([*plays, *evidence.picked.tolist(), *evidence.disliked.tolist()])
        liked = set(evidence.liked.tolist())
        neighbors = listener.neighborhood.users if listener.neighborhood else numbers()
        group, *their_groups = await users.groups(np.append(listener.number, neighbors))
        return json_response(
            Profile(
                user=user,
                playcounts={label[artist]: count for artist, count in plays.most_common()},
                liked=[label[artist] for artist, _ in plays.most_common() if artist in liked],
                picks=[label[artist] for artist in evidence.picked.tolist()],
                dislikes=[label[artist] for artist in evidence.disliked.tolist()],
                like_after=settings.like_after,
                avatar_status=listener.avatar_status,
                group=group,
                guessed_group=guess_group(their_groups),
                city=listener.city,
            )
        )

    async def labels(artists: Sequence[int]) -> dict[int, str]:
        """Names, with the id added where two artists share one."""
        known = await serving.listeners.artist_names.of(artists)
        named = {artist: known[artist] for artist in artists}
        uses = Counter(name for name, _ in named.values())
        return {
            artist: name if uses[name] == 1 else f"{name} ({operator_id})"
            for artist, (name, operator_id) in named.items()
        }

    @app.patch(USER, **documented(Details, ok=Profile))
    async def update_user(user: str, request: Request) -> Response:
        """Set the user's group and city."""
        began, details = clock(), await read_json(request, Details, settings)
        await users.update([(user, changes_in(details))], began, clock())
        return await profile(user)

    @app.patch("/v1/users", **documented(list[UserDetails], no_content=None))
    async def update_users(request: Request, backfill: Backfill = False) -> Response:
        """Set the group and city of many users. `Passed-Over` counts those who are erased."""
        began, changes = clock(), []
        for position, row in enumerate(await read_json(request, list[UserDetails], settings)):
            with named_by_position(position):
                check_name("user", row.user, settings.max_name_length)
                changes.append((str(row.user), changes_in(row)))
        erased = await users.update(changes, began, clock(), backfill)
        return Response(status_code=204, headers={"Passed-Over": str(erased)})

    @app.delete(USER, **documented(no_content=None))
    async def erase_user(user: str) -> None:
        """Erase the user from every answer at once. Earlier events cannot bring them back."""
        await gateway.eraser.erase(user, clock())

    @app.post(f"{USER}/merge", **documented(Merge, no_content=None))
    async def merge_user(user: str, request: Request) -> None:
        """Merge a visitor into the user they sign in as. The name then stands for that user."""
        into = (await read_json(request, Merge, settings)).into
        check_name("into", into, settings.max_name_length)
        await merges.merge(user, str(into), clock())

    @app.get(f"{USER}/neighbors", **documented(ok=list[Member]))
    async def picture_neighbors(user: str) -> Response:
        """The user's picture-neighbors, nearest first."""
        found = (await serving.listener(user, "picture-neighbors")).neighborhood
        return json_response(await users.members(found.users) if found else [])

    @app.put(f"{USER}/picks", **documented(list[ArtistRef | Text], no_content=None, ok=Unmatched))
    async def set_picks(user: str, request: Request) -> Response:
        """Replace the artists that the user chose at onboarding."""
        began, rows = clock(), await read_json(request, list[ArtistRef | Text], settings)
        picks = [row if isinstance(row, ArtistRef) else ArtistRef(row) for row in rows]
        for position, pick in enumerate(picks):
            with named_by_position(position):
                pick.check(settings.max_name_length)
        await users.set_opinions(user, Opinion.PICK, picks, "replace", began, clock())
        return answer_unmatched(await serving.catalogs.artists.unmatched(picks))

    dislike = f"{USER}/dislikes/{{artist:name}}"

    @app.put(dislike, **documented(no_content=None, ok=Unmatched))
    async def add_dislike(user: str, artist: str, artist_id: str | None = None) -> Response:
        """Never recommend or queue this artist for the user, and less of their kind."""
        ref = ArtistRef(artist, artist_id).check(settings.max_name_length)
        await users.set_opinions(user, Opinion.DISLIKE, [ref], "add", clock(), clock())
        return answer_unmatched(await serving.catalogs.artists.unmatched([ref]))

    @app.delete(dislike, **documented(no_content=None, ok=Unmatched))
    async def remove_dislike(user: str, artist: str, artist_id: str | None = None) -> Response:
        """Take a dislike back."""
        ref = ArtistRef(artist, artist_id).check(settings.max_name_length)
        if not await serving.catalogs.artists.knows(ref):
            return answer_unmatched([ref])
        await users.set_opinions(user, Opinion.DISLIKE, [ref], "remove", clock(), clock())
        return answer_unmatched([])
