"""Gives each row a different column at the least total cost, by shortest augmenting paths (Crouse, 2016).

A free column has no price, so of those a search need know only each row's cheapest. Ties go as in a scan of all the
columns, which gives upstream's choice among dead enemies.
"""

import math

from hmp_pl.compiler.language import Double, least
from hmp_pl.compiler.layout import fields_of
from hmp_pl.compiler.memory import Device, Records
from hmp_pl.envs.uhmap.task.state import Assignment

_NONE = -1


def make_room(device: Device, num_envs: int, num_rows: int, num_columns: int) -> Records:
    room = Records(device, Assignment, num_envs)
    room.allocate("cost", num_rows, num_columns)
    for name in fields_of(Assignment).keys() - {"cost"}:
        room.allocate(name, max(num_rows, num_columns))
    return room


def _find_cheapest(room: Assignment, row: int, num_columns: int) -> None:
    """A column's toll is 0 while it is free, and then infinite."""
    cheapest, cost, toll = math.inf, room.cost[row], room.toll
    for column in range(num_columns):
        cheapest = least(cheapest, cost[column] + toll[column])
    room.cheapest[row] = cheapest


def _last_free_column(room: Assignment, num_visited: int, num_columns: int, path_cost: Double) -> int:
    """In the scan, of those that the search has reached at that cost. It came from the first row to do so."""
    found = _NONE
    for turn in range(num_visited):
        row, reached = room.visited[turn], room.reached_at[turn]
        cost, price = room.cost[row], room.row_price[row]
        if reached + room.cheapest[row] - price == path_cost:
            for column in range(num_columns):
                is_reached = reached + (cost[column] + room.toll[column]) - price == path_cost
                if is_reached and (found == _NONE or room.place_in_scan[column] > room.place_in_scan[found]):
                    found, room.came_from[column] = column, row
    return found


def _nearest_open(room: Assignment, row: int, reached: Double, num_open: int) -> tuple[int, Double]:
    """Extends the paths to the taken columns through a row. Returns the nearest's index and its cost."""
    best, lowest, cost, taken = 0, math.inf, room.cost[row], room.taken
    for index in range(num_open):
        column = taken[index]
        through = reached + cost[column] - room.row_price[row] - room.column_price[column]
        room.came_from[column] = row if through < room.path_cost[column] else room.came_from[column]
        room.path_cost[column] = through = min(room.path_cost[column], through)
        if through <= lowest and (through < lowest or room.place_in_scan[column] < room.place_in_scan[taken[best]]):
            best, lowest = index, through
    return best, lowest


def _add_row(room: Assignment, new_row: int, num_columns: int) -> int:
    """Returns the column that is no longer free."""
    taken, scan_order, place_in_scan = room.taken, room.scan_order, room.place_in_scan
    for index in range(num_columns):
        scan_order[index] = place_in_scan[index] = num_columns - 1 - index
    for index in range(new_row):
        room.path_cost[taken[index]] = math.inf
    row, num_open, num_visited, reached, lowest_free = new_row, new_row, 0, 0.0, math.inf
    while True:
        room.visited[num_visited], room.reached_at[num_visited] = row, reached
        num_visited += 1
        lowest_free = min(lowest_free, reached + room.cheapest[row] - room.row_price[row])
        best, reached = _nearest_open(room, row, reached, num_open)
        if lowest_free <= reached:
            break
        column, last, num_open = taken[best], scan_order[num_columns - num_visited], num_open - 1
        taken[best], taken[num_open] = taken[num_open], column
        scan_order[place_in_scan[column]], place_in_scan[last] = last, place_in_scan[column]
        row = room.row_of[column]

    end = column = _last_free_column(room, num_visited, num_columns, lowest_free)
    room.row_price[new_row] += lowest_free
    for index in range(num_open, new_row):
        gain = lowest_free - room.path_cost[taken[index]]
        room.column_price[taken[index]] -= gain
        room.row_price[room.row_of[taken[index]]] += gain
    while column != _NONE:
        row = room.row_of[column] = room.came_from[column]
        column, room.column_of[row] = room.column_of[row], column
    return end


def assign(room: Assignment, num_rows: int, num_columns: int) -> None:
    """Fills `column_of` from `cost`. It needs no more rows than columns."""
    for column in range(num_columns):
        room.toll[column] = room.column_price[column] = 0
    for row in range(num_rows):
        room.row_price[row], room.column_of[row] = 0, _NONE
        _find_cheapest(room, row, num_columns)
        room.taken[row] = column = _add_row(room, row, num_columns)
        room.toll[column] = math.inf
        for earlier in range(row + 1 if row + 1 < num_rows else 0):
            if room.cost[earlier][column] == room.cheapest[earlier]:
                _find_cheapest(room, earlier, num_columns)
