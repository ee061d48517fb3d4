"""Helper threads are used while they pay. The clock is made up."""

from mlpspec.backends.native.timekeeper import Timekeeper


def test_helpers_are_dropped_while_they_are_slow_and_taken_back_afterwards():
    now = 0.0
    keeper = Timekeeper(lambda: now)

    def helped_share(seconds_together):
        nonlocal now
        helped_steps = 0
        for _ in range(100):
            taken = []
            for stretch, helped in keeper.stretches(200):
                now += len(stretch) * (seconds_together if helped else 1e-4)
                taken += stretch
                helped_steps += len(stretch) * helped
            assert taken == list(range(200))
        return helped_steps / 20_000

    assert helped_share(6e-5) > 0.99
    assert helped_share(2e-4) < 0.2
    assert helped_share(6e-5) > 0.85
