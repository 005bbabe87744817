from firstspin.listens import Listen
from firstspin.store.listeners.finding import find_users
from tests.support.store import apply


async def test_a_search_stops_at_its_bound_and_still_finds_an_exact_name(database):
    await apply(database, *(Listen(f"user-{number}", "Air") for number in range(2_500)))

    whole = await find_users(database, "USER-249", 3)
    assert (whole.users, whole.is_complete) == (["user-249", "user-2490", "user-2491"], True)
    for name in ("user-0", "user-1234", "user-2499"):
        cut_short = await find_users(database, name, 1, most_names=1)
        assert (cut_short.users, cut_short.is_complete) == ([name], False)
