import unittest

import solution


class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual(solution.total(10), 55)
