"""The routes that choose music."""

from firstspin.clients.api import answers
from firstspin.clients.api.calls import Call, Names, json_of, route
from firstspin.events import Recommendations
from firstspin.listens import Text


class ListRoutes:
    @route("GET", "/v1/users/{user}/recommendations")
    def recommendations(
        self,
        user: Text,
        *,
        n: int = 20,
        offset: int = 0,
        model: str | None = None,
        exclude: Names = (),
        exclude_id: Names = (),
        tag: Names = (),
        city: str | None = None,
        local_share: float | None = None,
        discovery: float | None = None,
    ) -> Call[Recommendations]:
        """The best artists that the user does not like yet. An unknown user gets the chart."""
        return Call(json_of(Recommendations))

    @route("POST", "/v1/recommendations/preview")
    def preview(
        self, picture: bytes, *, n: int = 20, model: str | None = None, explain: bool = False
    ) -> Call[answers.Preview]:
        """The list for a picture, storing nothing."""
        return Call(json_of(answers.Preview), content=bytes(picture))

    @route("GET", "/v1/users/{user}/tracks")
    def tracks(
        self, user: Text, *, n: int = 10, unheard: bool = False, explicit: bool = True
    ) -> Call[answers.TrackList]:
        """The user's best tracks, but none from the last three hours."""
        return Call(json_of(answers.TrackList))

    @route("POST", "/v1/users/{user}/radio/next")
    def next_tracks(
        self,
        user: Text,
        *,
        n: int = 1,
        artist: Names = (),
        artist_id: Names = (),
        tag: Names = (),
        exclude: Names = (),
        exclude_id: Names = (),
        city: str | None = None,
        local_share: float | None = None,
        discovery: float | None = None,
        explicit: bool = True,
        listed: bool = False,
        idempotency_key: str | None = None,
    ) -> Call[answers.Queue]:
        """Hand out the radio's next tracks. Report each to `listens`, with its ticket."""
        return Call(json_of(answers.Queue))

    @route("GET", "/v1/users/{user}/radio")
    def preview_tracks(
        self,
        user: Text,
        *,
        n: int = 10,
        artist: Names = (),
        artist_id: Names = (),
        tag: Names = (),
        exclude: Names = (),
        exclude_id: Names = (),
        city: str | None = None,
        local_share: float | None = None,
        discovery: float | None = None,
        explicit: bool = True,
        listed: bool = False,
    ) -> Call[answers.Queue]:
        """The tracks that would come next. Nothing is remembered."""
        return Call(json_of(answers.Queue))

    @route("GET", "/v1/users/{user}/radio/served")
    def served_tracks(self, user: Text, *, n: int = 50) -> Call[answers.Served]:
        """What the user was handed and what became of it, latest first."""
        return Call(json_of(answers.Served))

    @route("GET", "/v1/users/{user}/onboarding")
    def onboarding(
        self, user: Text, *, n: int = 12, seen: Names = (), seen_id: Names = ()
    ) -> Call[answers.Screen]:
        """The next screen of artists to pick from. `seen` is all who were shown so far."""
        return Call(json_of(answers.Screen))

    @route("GET", "/v1/users/{user}/shows")
    def shows(self, user: Text, *, n: int = 20, city: str | None = None) -> Call[answers.Shows]:
        """The upcoming shows of a city, by default the user's own, best first."""
        return Call(json_of(answers.Shows))

    @route("GET", "/v1/artists/{artist}/similar")
    def similar_artists(
        self, artist: Text, *, n: int = 20, artist_id: Text | None = None
    ) -> Call[answers.Similar]:
        """The artists whom this one's fans like, or who share its tags."""
        return Call(json_of(answers.Similar))
