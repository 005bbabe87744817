"""The routes for operators: health, models, tokens, and moving data."""

from collections.abc import AsyncIterable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from firstspin.clients.api import answers
from firstspin.clients.api.calls import Call, json_of, nothing, route
from firstspin.clients.api.user_routes import Row
from firstspin.clients.imports.records import ImportRecord, KnownImports
from firstspin.listens import Text, Time

if TYPE_CHECKING:
    from firstspin.evaluation.live.quality import Quality


class OperatorRoutes:
    @route("GET", "/v1/status")
    def status(self) -> Call[answers.Status]:
        """Every service's health, lag and model."""
        return Call(json_of(answers.Status))

    @route("GET", "/v1/quality")
    def quality(self) -> Call["Quality"]:
        """How the lists and the radio are doing, and whether they are getting worse."""
        from firstspin.evaluation.live.quality import Quality  # it is slow to import

        return Call(json_of(Quality))

    @route("GET", "/v1/dead-letters")
    def dead_letters(self, *, n: int = 50) -> Call[answers.DeadLetters]:
        """The latest records that could not be processed, and why."""
        return Call(json_of(answers.DeadLetters))

    @route("GET", "/v1/mode")
    def mode(self) -> Call[answers.Switch]:
        """What lists are made from."""
        return Call(json_of(answers.Switch))

    @route("PUT", "/v1/mode")
    def set_mode(self, mode: Literal["normal", "no-pictures", "chart"]) -> Call[answers.Switch]:
        """Serve the chart, stop using pictures, or go back to normal."""
        return Call(json_of(answers.Switch), json={"mode": mode})

    @route("GET", "/v1/models")
    def models(self) -> Call[answers.Models]:
        """The trained snapshots, and which is served."""
        return Call(json_of(answers.Models))

    @route("POST", "/v1/models")
    def train(self) -> Call[answers.Models]:
        """Refit, and return once the new model is served."""
        return Call(json_of(answers.Models), is_slow=True)

    @route("PUT", "/v1/models/pinned/{version}")
    def pin_model(self, version: int) -> Call[answers.Models]:
        """Serve this version, whatever is fitted later."""
        return Call(json_of(answers.Models), is_slow=True)

    @route("DELETE", "/v1/models/pinned")
    def unpin_model(self) -> Call[answers.Models]:
        """Serve the newest version again."""
        return Call(json_of(answers.Models), is_slow=True)

    @route("POST", "/v1/models/rollback")
    def roll_back_model(self) -> Call[answers.Models]:
        """Pin the version before the one being served. Sent twice, it would go back two."""
        return Call(json_of(answers.Models), is_slow=True, is_repeatable=False)

    @route("GET", "/v1/tokens")
    def token_holders(self) -> Call[list[answers.TokenHolder]]:
        """Who has a scrobbling token, and since when."""
        return Call(json_of(list[answers.TokenHolder]))

    @route("POST", "/v1/tokens/{user}")
    def issue_token(self, user: Text) -> Call[answers.IssuedToken]:
        """Make a token for the user's scrobblers. It replaces their last."""
        return Call(json_of(answers.IssuedToken))

    @route("DELETE", "/v1/tokens/{user}")
    def revoke_token(self, user: Text) -> Call[None]:
        """Stop the user's token at once."""
        return Call(nothing)

    @route("POST", "/v1/import")
    def import_state(self, export: bytes | Iterable[bytes] | AsyncIterable[bytes]) -> Call[None]:
        """Fill an empty system from `export_state`. An async client takes its parts async."""
        return Call(nothing, content=export, is_slow=True, is_repeatable=False)

    @route("GET", "/v1/imports")
    def imports(self) -> Call[KnownImports]:
        """For `firstspin replay`: digests of the rows of each file that it has sent."""
        return Call(json_of(KnownImports))

    @route("PUT", "/v1/imports/{digest}")
    def record_import(self, digest: str, record: ImportRecord) -> Call[None]:
        """For `firstspin replay`: keep the record of an import."""
        return Call(nothing, json=record)

    @route("POST", "/v1/replay/lists")
    def serve_replayed_lists(
        self, replay: str, clock: Time, visits: Sequence[Row] = ()
    ) -> Call[None]:
        """For `firstspin replay`: serve each `user` a list `at` a moment on a log's clock."""
        return Call(nothing, json={"replay": replay, "clock": clock, "visits": visits})
