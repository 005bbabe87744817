"""The routes that tell firstspin of its users, and ask what it knows of them."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET, UnsetType

from firstspin.catalog import ArtistRef
from firstspin.clients.api import answers
from firstspin.clients.api.calls import Call, json_of, nothing, route
from firstspin.events import Recommendations
from firstspin.listens import Listen, Text, Thumb, Total

Row = Mapping[str, object]  # with the fields of the HTTP API


class UserRoutes:
    @route("POST", "/v1/listens")
    def listens(
        self,
        rows: Sequence[Listen | Row],
        *,
        wait: bool = True,
        backfill: bool = False,
        idempotency_key: str | None = None,
    ) -> Call[answers.Receipt]:
        """Count plays and skips. If one is bad, none is applied."""
        return Call(json_of(answers.Receipt), json=rows)

    @route("POST", "/v1/playcounts")
    def playcounts(
        self,
        rows: Sequence[Total | Row],
        *,
        wait: bool = True,
        backfill: bool = False,
        idempotency_key: str | None = None,
    ) -> Call[answers.Receipt]:
        """Set totals. Listens after a total's `as_of` are added to it."""
        return Call(json_of(answers.Receipt), json=rows)

    @route("POST", "/v1/thumbs")
    def thumbs(
        self,
        rows: Sequence[Thumb | Row],
        *,
        wait: bool = True,
        backfill: bool = False,
        idempotency_key: str | None = None,
    ) -> Call[answers.Receipt]:
        """Give tracks a thumb up or down, or take one back."""
        return Call(json_of(answers.Receipt), json=rows)

    @route("PUT", "/v1/users/{user}/avatar")
    def upload_avatar(
        self, user: Text, picture: bytes, *, n: int = 20, model: str | None = None
    ) -> Call[Recommendations]:
        """Set the user's picture, and wait for their list."""
        return Call(json_of(Recommendations), content=bytes(picture), query={"wait": True})

    @route("PUT", "/v1/users/{user}/avatar")
    def queue_avatar(
        self, user: Text, picture: bytes, *, backfill: bool = False
    ) -> Call[answers.Upload]:
        """Set the user's picture, and return as soon as it is safely queued."""
        return Call(json_of(answers.Upload), content=bytes(picture))

    @route("GET", "/v1/users/{user}/avatar")
    def thumbnail(self, user: Text) -> Call[bytes]:
        """A small JPEG of the user's picture."""
        return Call(lambda response: response.content)

    @route("DELETE", "/v1/users/{user}/avatar")
    def remove_avatar(self, user: Text) -> Call[None]:
        """Forget the user's picture."""
        return Call(nothing)

    @route("GET", "/v1/users/{user}/neighbors")
    def picture_neighbors(self, user: Text) -> Call[list[answers.Member]]:
        """The listeners with the most similar pictures, nearest first."""
        return Call(json_of(list[answers.Member]))

    @route("GET", "/v1/users/{user}")
    def profile(self, user: Text) -> Call[answers.Profile]:
        """Playcounts, likes and the state of the picture. NotFoundError for an unknown user."""
        return Call(json_of(answers.Profile))

    @route("PATCH", "/v1/users/{user}")
    def update_user(
        self,
        user: Text,
        group: str | UnsetType | None = UNSET,
        city: str | UnsetType | None = UNSET,
    ) -> Call[answers.Profile]:
        """Set the user's group and city. One that is not given stays, and None removes one."""
        given = {"group": group, "city": city}
        changes = {name: value for name, value in given.items() if value is not UNSET}
        return Call(json_of(answers.Profile), json=changes)

    @route("PATCH", "/v1/users")
    def update_users(self, rows: Sequence[Row], *, backfill: bool = False) -> Call[int]:
        """Set many users' `group` and `city`. Returns how many were passed over as erased."""
        return Call(lambda response: int(response.headers["passed-over"]), json=rows)

    @route("DELETE", "/v1/users/{user}")
    def erase_user(self, user: Text) -> Call[None]:
        """Erase the user from every answer at once."""
        return Call(nothing)

    @route("POST", "/v1/users/{user}/merge")
    def merge_user(self, user: Text, into: Text) -> Call[None]:
        """Merge a visitor into the user whom they sign in as."""
        return Call(nothing, json={"into": into})

    @route("PUT", "/v1/users/{user}/picks")
    def set_picks(
        self, user: Text, picks: Sequence[Text | ArtistRef | Row]
    ) -> Call[answers.Unmatched]:
        """Replace the artists that the user chose at onboarding."""
        return Call(json_of(answers.Unmatched), json=picks)

    @route("PUT", "/v1/users/{user}/dislikes/{artist}")
    def add_dislike(
        self, user: Text, artist: Text, *, artist_id: Text | None = None
    ) -> Call[answers.Unmatched]:
        """Never recommend or play this artist for the user."""
        return Call(json_of(answers.Unmatched))

    @route("DELETE", "/v1/users/{user}/dislikes/{artist}")
    def remove_dislike(
        self, user: Text, artist: Text, *, artist_id: Text | None = None
    ) -> Call[answers.Unmatched]:
        """Take a dislike back."""
        return Call(json_of(answers.Unmatched))
