"""LinedAttack's decision, compiled because it solves an assignment problem in every world on every step."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t

import numpy as np

from hmp_pl.envs.uhmap.commands import AT_POINT, Verb

cdef int PATROL = Verb.PATROL, ATTACK = Verb.ATTACK, POINT = AT_POINT
cdef double COST_OF_DEAD_ENEMY = 1e10


cdef class Assignment:
    """Gives each row a different column at the least total cost, by shortest augmenting paths (Crouse, 2016)."""

    cdef double[:, ::1] cost
    cdef double[::1] row_price, column_price, path_cost
    cdef int32_t[::1] column_of, row_of, came_from, columns

    def __init__(self, int max_rows, int num_columns):
        self.cost = np.zeros((max_rows, num_columns))
        self.row_price, self.column_of = np.zeros(max_rows), np.zeros(max_rows, np.int32)
        self.column_price, self.path_cost = np.zeros((2, num_columns))
        self.row_of, self.came_from, self.columns = np.zeros((3, num_columns), np.int32)

    cdef void solve(self, int num_rows) noexcept nogil:
        """Needs no more rows than columns."""
        cdef int row, column
        for column in range(self.cost.shape[1]):
            self.column_price[column], self.row_of[column] = 0, -1
        for row in range(num_rows):
            self.row_price[row], self.column_of[row] = 0, -1
            self.add_row(row)

    cdef void add_row(self, int new_row) noexcept nogil:
        cdef int count = self.cost.shape[1], num_open = count, row = new_row, index, best, column = -1
        cdef double reached = 0, lowest, candidate
        # The scan order and the tie rule decide between dead enemies; these give upstream's choice.
        for index in range(count):
            self.columns[index], self.path_cost[index] = count - 1 - index, INFINITY
        while row != -1:
            best, lowest = 0, INFINITY
            for index in range(num_open):
                column = self.columns[index]
                candidate = reached + self.cost[row, column] - self.row_price[row] - self.column_price[column]
                if candidate < self.path_cost[column]:
                    self.path_cost[column], self.came_from[column] = candidate, row
                if self.path_cost[column] < lowest or (self.path_cost[column] == lowest and self.row_of[column] == -1):
                    best, lowest = index, self.path_cost[column]
            reached, column = lowest, self.columns[best]
            num_open -= 1
            self.columns[best], self.columns[num_open] = self.columns[num_open], column
            row = self.row_of[column]

        self.row_price[new_row] += reached
        for index in range(num_open + 1, count):
            candidate = reached - self.path_cost[self.columns[index]]
            self.column_price[self.columns[index]] -= candidate
            self.row_price[self.row_of[self.columns[index]]] += candidate
        while column != -1:
            row = self.row_of[column] = self.came_from[column]
            column, self.column_of[row] = self.column_of[row], column


cdef inline int measure(
    double* cost, double x, double y, const int32_t* enemies, int num_enemies,
    const uint8_t* alive, const float* position,
) noexcept nogil:
    """Fill in the ground distance to each enemy, and return the first of the nearest."""
    cdef int index, uid, nearest = 0
    cdef double dx, dy
    for index in range(num_enemies):
        uid = enemies[index]
        dx, dy = position[3 * uid] - x, position[3 * uid + 1] - y
        cost[index] = sqrt(dx * dx + dy * dy)
        if not (alive[uid] and cost[index] < COST_OF_DEAD_ENEMY):
            cost[index] = COST_OF_DEAD_ENEMY
        if cost[index] < cost[nearest]:
            nearest = index
    return nearest


def write_orders(
    int32_t[:, ::1] verb, int32_t[:, ::1] argument, float[:, :, ::1] point,
    const uint8_t[:, ::1] alive, const float[:, :, ::1] position,
    int first_uid, const uint8_t[::1] can_lead, const int32_t[::1] enemies,
):
    """Write the orders of the team's living units, whose UIDs start at `first_uid`."""
    cdef int size = can_lead.shape[0], num_enemies = enemies.shape[0]
    cdef Assignment assignment = Assignment(size, num_enemies)
    cdef int32_t[::1] leaders = np.zeros(size, np.int32), targets = np.zeros(size, np.int32)
    cdef int world, member, uid, group, leader, num_leaders, num_living, num_matched
    cdef double x, y
    cdef const uint8_t* living
    cdef const float* places
    with nogil:
        for world in range(alive.shape[0]):
            living, places = &alive[world, 0], &position[world, 0, 0]
            num_leaders = num_living = 0
            x = y = 0
            for member in range(size):
                uid = first_uid + member
                if not living[uid]:
                    continue
                num_living += 1
                x += places[3 * uid]
                y += places[3 * uid + 1]
                if can_lead[member]:
                    leaders[num_leaders] = member
                    targets[num_leaders] = measure(&assignment.cost[num_leaders, 0], places[3 * uid],
                                                   places[3 * uid + 1], &enemies[0], num_enemies, living, places)
                    num_leaders += 1
            if num_living == 0:
                continue
            if num_leaders == 0:
                targets[0] = measure(&assignment.cost[0, 0], x / num_living, y / num_living,
                                     &enemies[0], num_enemies, living, places)

            # Leaders beyond the size of the enemy's roster keep their nearest; upstream fails there.
            num_matched = min(num_leaders, num_enemies)
            assignment.solve(num_matched)
            for group in range(num_leaders):
                if group < num_matched:
                    targets[group] = assignment.column_of[group]
                verb[world, leaders[group]], argument[world, leaders[group]] = ATTACK, enemies[targets[group]]

            for member in range(size):
                uid = first_uid + member
                if not living[uid] or can_lead[member]:
                    continue
                group = uid % max(num_leaders, 1)
                verb[world, member], argument[world, member] = ATTACK, enemies[targets[group]]
                if num_leaders:
                    # So a leader follows its group's last member, not its centre: a quirk that shapes results.
                    leader = leaders[group]
                    verb[world, leader], argument[world, leader] = PATROL, POINT
                    point[world, leader, 0], point[world, leader, 1] = places[3 * uid], places[3 * uid + 1]
                    point[world, leader, 2] = places[3 * (first_uid + leader) + 2]
