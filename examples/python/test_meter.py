import distinguo
from distinguo.testing import each


class Meter:
    credit = 0

    def coin(self, cents):
        self.credit += cents

    def draw(self, cents):
        if cents >= self.credit:  # The bug: this should be `>`.
            return "refused"
        self.credit -= cents
        return "left", self.credit


@each(distinguo.tests("examples/python/meter.dgo", cover="boundaries"))
def test_meter(case):
    case.run(Meter)
