import unittest

from rentals import desk, store


class DeskTest(unittest.TestCase):
    def setUp(self):
        self.database = store.connect(":memory:")
        self.addCleanup(self.database.close)

    def test_six_days_cost_the_full_price(self):
        self.assertEqual(desk.rent(self.database, 1, 6), 6000)

    def test_a_week_is_discounted(self):
        self.assertEqual(desk.rent(self.database, 1, 7), 5600)

    def test_eight_days_are_discounted(self):
        self.assertEqual(desk.rent(self.database, 1, 8), 6400)

    def test_a_bicycle_is_out_until_it_is_back(self):
        desk.rent(self.database, 1, 1)
        with self.assertRaises(desk.Refused):
            desk.rent(self.database, 1, 1)
        desk.take_back(self.database, 1)
        self.assertEqual(desk.rent(self.database, 1, 1), 1000)
