"""Timer recordings with estimates that the tests choose."""

from perf_data import Recording, timer_event

# With perf_data's ladder, these are in L1, in L2, in L3 or RAM, and in RAM.
NEAR = dict(latency=1.25, pattern="chase", footprint=16 << 10)
MIDDLE = dict(latency=5, pattern="chase", footprint=256 << 10)
OPEN = dict(latency=60, pattern="chase", footprint=8 << 20)
FAR = dict(latency=125, pattern="chase", footprint=1 << 30)
COLUMNS = dict(latency=20, pattern="strided", stride=48000, footprint=1 << 30)


class Profile(Recording):
    """Timer samples of a millisecond each, at the instructions of mcol's loop."""

    def __init__(self, image, *events):
        super().__init__(*events or [timer_event()])
        image.map_into(self)
        self.code, self.aa = image.address("mat_column"), image.address("aa")

    def access(self, samples, offset, **estimate):
        """Adds samples at an offset into the function. The estimate is for just these."""
        first = self.time
        self.timer_samples(samples, self.code + offset, self.aa)
        if estimate:
            self.estimate(self.code + offset, time=(first + 1, self.time), **estimate)
        return self
