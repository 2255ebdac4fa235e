import unittest

import solution


class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual(solution.mean([1, 2]), 1.5)
