import unittest

import solution


class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual(solution.mean([1, 1, 2, 3]), 1.75)
