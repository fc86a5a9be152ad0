"""Hands arrays to the C kernels. It checks every size and index, because they check none."""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uintptr_t
from libc.stdlib cimport free

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport start_of

cdef extern from "task.h":
    enum:
        PAD
        MOST_LAYERS

    ctypedef struct Layer:
        int inputs, outputs
        const float* weight
        const float* bias
        float* weight_grad
        float* bias_grad

    ctypedef struct Field:
        int num_agents, num_units, num_rows, num_columns, num_slots, num_actions, num_own, num_state
        int num_roles, num_unit_roles, num_classes, num_groups
        int position, velocity, yaw, health, present
        float per_length, per_speed, per_health
        const int32_t* row_roles
        const int32_t* agent_types
        const int32_t* slot_groups
        const int32_t* target_rows
        const int32_t* action_classes
        const float* directions

    ctypedef struct Task:
        Field field
        int is_actor, learns, num_layers, has_hyper_network
        Layer layers[MOST_LAYERS]
        const float* entities
        const float* own
        const float* state
        const float* context_table
        const int16_t* views
        const uint8_t* alive
        const int64_t* context_index
        int num_contexts
        const int64_t* samples
        int64_t count
        float* output
        const float* d_output
        float* kept
        size_t kept_size
        int64_t num_blocks
        int out_of_memory
        void* weight_memory
        void* context_memory
        void* gradient_memory

    ctypedef struct Listing:
        int64_t span
        const int64_t* starts
        float* features
        float* axes
        float* order
        float* own

    ctypedef struct Kernels:
        const char* name
        int (*pack)(Task*) noexcept nogil
        int (*prepare)(Task*) noexcept nogil
        void (*work)(Task*) noexcept nogil
        int (*prepare_backward)(Task*) noexcept nogil
        void (*finish_backward)(Task*) noexcept nogil
        int (*write_sightings)(const Task*, const Listing*) noexcept nogil
        int (*write_units)(const Task*, float* features, size_t span, int32_t* sizes) noexcept nogil
        int (*orthogonalise)(const float* matrix, float* out, int rows, int columns) noexcept nogil

    const Kernels* hmp_plain_kernels()
    const Kernels* hmp_neon_kernels()
    const Kernels* hmp_avx2_kernels()
    const Kernels* hmp_avx512_kernels()

import numpy as np
from torch import empty, float32, int16, int32, int64, repeat_interleave, zeros
from torch import bool as boolean

cdef dict _KERNELS = {}
cdef const Kernels* _found
for _place in (
    <uintptr_t>hmp_avx512_kernels(), <uintptr_t>hmp_avx2_kernels(), <uintptr_t>hmp_neon_kernels(),
    <uintptr_t>hmp_plain_kernels(),
):
    if _place:
        _found = <const Kernels*><uintptr_t>_place
        _KERNELS[_found.name.decode()] = _place

VARIANTS = tuple(_KERNELS)  # those that run here, the fastest first
WIDTH_STEP = PAD
cdef object _FLOAT = np.dtype(np.float32), _SHORT = np.dtype(np.int16), _LONG = np.dtype(np.int64)

# Room for the activations of critics and of actors is used again, since fresh pages cost more than the arithmetic.
cdef tuple spare_rooms = ([], [])
cdef int MOST_SPARE_ROOMS = 2


cdef class _Network:
    """The actor or the critic, with a copy of its weights as they were."""

    cdef Task task
    cdef const Kernels* kernels
    cdef list held  # all that the task points into

    cdef _pack(self, variant, tables, weights, bint has_hyper_network, bint is_actor):
        """`weights` has each layer's weight and bias in turn."""
        cdef Task* task = &self.task
        self.kernels, self.held = <const Kernels*><uintptr_t>_KERNELS[variant], []
        self._describe(tables)
        task.is_actor, task.has_hyper_network = is_actor, has_hyper_network
        task.num_layers = len(weights) // 2
        if [one.shape for one in weights[::2]] != tables.shapes:
            raise ValueError(f"the layers should have the shapes {tables.shapes}")
        for i in range(task.num_layers):
            weight, bias = weights[2 * i], weights[2 * i + 1]
            task.layers[i].outputs, task.layers[i].inputs = shape = weight.shape
            task.layers[i].weight = <float*>self._data("weights", weight, float32, shape)
            task.layers[i].bias = <float*>self._data("weights", bias, float32, (task.layers[i].outputs,))
        if not self.kernels.pack(task):
            raise MemoryError

    def __dealloc__(self):
        free(self.task.weight_memory)
        free(self.task.context_memory)

    cdef _describe(self, tables):
        cdef Field* field = &self.task.field
        directions = tables.directions
        spec, geometry = tables.spec, tables.spec.geometry
        field.num_agents, field.num_units, field.num_rows = spec.num_agents, tables.num_units, spec.num_rows
        field.num_columns, field.num_slots, field.num_actions = spec.num_features, spec.num_slots, directions.shape[0]
        field.num_own, field.num_state = spec.num_own_features, spec.num_state_features
        field.num_roles, field.num_unit_roles = tables.num_roles, tables.num_unit_roles
        field.num_classes, field.num_groups = tables.num_classes, tables.num_groups
        field.position, field.velocity, field.yaw = geometry.position, geometry.velocity, geometry.yaw
        field.health, field.present = geometry.health, geometry.present
        field.per_length, field.per_speed = 1 / geometry.length_scale, 1 / geometry.speed_scale
        field.per_health = 1 / geometry.health_scale
        field.row_roles = <int32_t*>self._data("roles", tables.row_roles, int32, (field.num_rows,))
        field.agent_types = <int32_t*>self._data("types", tables.agent_types, int32, (field.num_agents,))
        field.slot_groups = <int32_t*>self._data("slot groups", tables.slot_groups, int32, (field.num_slots,))
        field.target_rows = <int32_t*>self._data("targets", tables.target_rows, int32, (field.num_actions,))
        field.action_classes = <int32_t*>self._data("classes", tables.action_classes, int32, (field.num_actions,))
        field.directions = <float*>self._data("directions", directions, float32, (field.num_actions, 2))

    cdef void* _data(self, str name, tensor, dtype, shape) except? NULL:
        if tensor.dtype is not dtype or tensor.shape != shape or not tensor.is_cpu:
            found = f"{tensor.dtype} of shape {tuple(tensor.shape)} on {tensor.device}"
            raise ValueError(f"{name} should be {dtype} of shape {tuple(shape)} on the CPU, got {found}")
        tensor = tensor.contiguous()
        self.held.append(tensor)
        return <void*><uintptr_t>tensor.data_ptr()

    cdef _check_indices(self, int64_t num_worlds):
        cdef Task* task = &self.task
        cdef int64_t i, num_agents = num_worlds * task.field.num_agents
        cdef int16_t top = 0
        if task.has_hyper_network:
            _check_range("contexts", task.context_index, num_agents, task.num_contexts)
        if task.is_actor:
            _check_range("acting agents", task.samples, task.count, num_agents)
            for i in range(num_agents * task.field.num_slots):
                top = max(top, task.views[i])
            if top >= task.field.num_rows:
                raise IndexError(f"views name row {top} of {task.field.num_rows}")

    cdef _work(self, int threads):
        share(work_on, <void*>self, threads)
        if self.task.out_of_memory:
            raise MemoryError


cdef class PackedWeights(_Network):
    """For any number of forward passes on numpy arrays."""

    def __init__(self, variant, tables, weights, bint has_hyper_network):
        self._pack(variant, tables, weights, has_hyper_network, True)

    cdef void* _array(self, list held, str name, array, dtype, tuple shape) except? NULL:
        if array.dtype != dtype or array.shape != shape:
            raise ValueError(f"{name} should be {dtype} of shape {shape}, got {array.dtype} of shape {array.shape}")
        held.append(array := np.ascontiguousarray(array))
        return start_of(array)

    def logits(self, int threads, observation, table, index, samples):
        """[sample, action]. `table` and `index` are those of a `Context`."""
        cdef Task* task = &self.task
        cdef Field* field = &task.field
        cdef list held = []
        cdef int64_t num_worlds = len(observation.alive)
        agents, shape = (num_worlds, field.num_agents), (num_worlds, field.num_rows, field.num_columns)
        task.entities = <float*>self._array(held, "entities", observation.entities, _FLOAT, shape)
        task.own = <float*>self._array(held, "own", observation.own, _FLOAT, (*agents, field.num_own))
        task.views = <int16_t*>self._array(held, "views", observation.views, _SHORT, (*agents, field.num_slots))
        task.count = len(samples)
        task.samples = <int64_t*>self._array(held, "acting agents", samples, _LONG, (task.count,))
        if task.has_hyper_network:
            task.num_contexts = len(table)
            shape = (task.num_contexts, task.layers[task.num_layers - 2].inputs)
            task.context_table = <float*>self._array(held, "contexts", table, _FLOAT, shape)
            task.context_index = <int64_t*>self._array(held, "contexts", index, _LONG, agents)
        self._check_indices(num_worlds)
        output = np.empty(shape := (task.count, field.num_actions), _FLOAT)
        task.output = <float*>self._array(held, "logits", output, _FLOAT, shape)
        if not self.kernels.prepare(task):
            raise MemoryError
        self._work(threads)
        return output


@cython.no_gc_clear  # `__dealloc__` needs the room
cdef class Call(_Network):
    """One use of the actor or the critic on tensors: a forward pass, and then any number of backward passes."""

    cdef tuple shape  # of the output
    cdef object room  # for the activations

    def __init__(self, variant, tables, weights, bint has_hyper_network, observation, context, samples):
        """`samples` are the agents to play, or None for the critic."""
        cdef Task* task = &self.task
        cdef Field* field = &task.field
        cdef int64_t num_worlds = observation.alive.shape[0]
        self._pack(variant, tables, weights, has_hyper_network, samples is not None)
        agents, shape = (num_worlds, field.num_agents), (num_worlds, field.num_rows, field.num_columns)
        task.entities = <float*>self._data("entities", observation.entities, float32, shape)
        task.own = <float*>self._data("own", observation.own, float32, (*agents, field.num_own))
        if has_hyper_network:
            task.num_contexts = context.table.shape[0]
            shape = (task.num_contexts, task.layers[task.num_layers - 2].inputs)
            task.context_table = <float*>self._data("contexts", context.table, float32, shape)
            # A copy, since the backward pass reads these again without checking them.
            task.context_index = <int64_t*>self._data("contexts", context.index.clone(), int64, agents)
        if samples is None:
            task.count, self.shape = num_worlds, (num_worlds,)
            task.state = <float*>self._data("state", observation.state, float32, (num_worlds, field.num_state))
            task.alive = <uint8_t*>self._data("alive", observation.alive, boolean, agents)
        else:
            task.count, self.shape = samples.shape[0], (samples.shape[0], field.num_actions)
            task.samples = <int64_t*>self._data("acting agents", samples, int64, (task.count,))
            task.views = <int16_t*>self._data("views", observation.views, int16, (*agents, field.num_slots))
        self._check_indices(num_worlds)

    def __dealloc__(self):
        if self.room is not None and len(spare_rooms[self.task.is_actor]) < MOST_SPARE_ROOMS:
            spare_rooms[self.task.is_actor].append(self.room)

    cdef _take_room(self):
        cdef list spare = spare_rooms[self.task.is_actor]
        cdef Py_ssize_t size = self.task.num_blocks * self.task.kept_size + PAD
        self.room = spare.pop() if spare else None
        if self.room is None or len(self.room) < size:
            self.room = np.empty(size + size // 4, np.float32)  # the next batch may be a little larger
        cdef float[::1] room = self.room
        self.task.kept = <float*>((<uintptr_t>&room[0] + 63) & ~<uintptr_t>63)

    def forward(self, int threads, bint learns):
        """Logits [sample, action] or values [env]. Only a call that `learns` can go backward."""
        output = empty(self.shape, dtype=float32, device="cpu")
        self.task.output, self.task.learns = <float*><uintptr_t>output.data_ptr(), learns
        if not self.kernels.prepare(&self.task):
            raise MemoryError
        if learns:
            self._take_room()
        self._work(threads)
        return output

    def backward(self, int threads, d_output):
        """The gradients of the weights, in their order."""
        cdef Task* task = &self.task
        cdef Layer* layer
        cdef list gradients = []
        if not task.learns:
            raise RuntimeError("the forward pass kept nothing for a backward pass")
        for i in range(task.num_layers):
            layer = &task.layers[i]
            weight = empty((layer.outputs, layer.inputs), dtype=float32, device="cpu")
            bias = empty(layer.outputs, dtype=float32, device="cpu")
            layer.weight_grad = <float*><uintptr_t>weight.data_ptr()
            layer.bias_grad = <float*><uintptr_t>bias.data_ptr()
            gradients += weight, bias
        task.d_output = <float*>self._data("the output's gradient", d_output, float32, self.shape)
        if not self.kernels.prepare_backward(task):
            raise MemoryError
        try:
            self._work(threads)
            self.kernels.finish_backward(task)
        finally:
            free(task.gradient_memory)
        return gradients


cdef inline void* _address(tensor) except? NULL:
    return <void*><uintptr_t>tensor.data_ptr()


cdef class Features(_Network):
    """What `RelativeFeatures` makes of one observation. A `Runs` comes as a pair of tensors."""

    cdef int64_t num_worlds

    def __init__(self, variant, tables, int num_features, observation):
        cdef Task* task = &self.task
        self.kernels, self.held = <const Kernels*><uintptr_t>_KERNELS[variant], []
        self._describe(tables)
        task.layers[0].inputs, task.layers[0].outputs, self.num_worlds = num_features, 1, len(observation.alive)
        shape = (self.num_worlds, task.field.num_rows, task.field.num_columns)
        task.entities = <float*>self._data("entities", observation.entities, float32, shape)
        shape = (self.num_worlds, task.field.num_agents, task.field.num_own)
        task.own = <float*>self._data("own", observation.own, float32, shape)

    def sightings(self, views, samples):
        """The fields of a `RelativeSightings`."""
        cdef Task* task = &self.task
        cdef Field field = task.field
        cdef int64_t i, slot, group, count = len(samples), total = 0
        task.views = <int16_t*>self._data("views", views, int16, (self.num_worlds, field.num_agents, field.num_slots))
        task.samples = <int64_t*>self._data("acting agents", samples, int64, (count,))
        task.is_actor, task.count = True, count
        self._check_indices(self.num_worlds)

        # Each empty slot's entries are overwritten by the next, so there is room for one more.
        lists = empty((4, count * field.num_slots + 1), dtype=int64, device="cpu").unbind()
        firsts = empty(count, dtype=int64, device="cpu"), empty(count * field.num_groups, dtype=int64, device="cpu")
        cdef int64_t* rows = <int64_t*>_address(lists[0])
        cdef int64_t* slots = <int64_t*>_address(lists[1])
        cdef int64_t* viewers = <int64_t*>_address(lists[2])
        cdef int64_t* pools = <int64_t*>_address(lists[3])
        cdef int64_t* starts = <int64_t*>_address(firsts[0])
        cdef int64_t* pool_starts = <int64_t*>_address(firsts[1])
        cdef const int16_t* view
        for i in range(count):
            view, starts[i], slot = task.views + task.samples[i] * field.num_slots, total, 0
            for group in range(field.num_groups):
                pool_starts[i * field.num_groups + group] = total
                while slot < field.num_slots and field.slot_groups[slot] == group:
                    rows[total], slots[total], viewers[total] = view[slot], slot, i
                    pools[total] = i * field.num_groups + group
                    total, slot = total + (view[slot] >= 0), slot + 1
            if slot < field.num_slots:
                raise ValueError("the slots' groups should never decrease")

        features = empty((task.layers[0].inputs, total), dtype=float32, device="cpu")
        axes = empty((2, 2, total), dtype=float32, device="cpu")
        order = zeros((count, field.num_actions), dtype=float32, device="cpu")
        own = zeros((count, field.num_classes + field.num_own - field.num_actions), dtype=float32, device="cpu")
        cdef Listing listing = Listing(
            total, starts, <float*>_address(features), <float*>_address(axes), <float*>_address(order),
            <float*>_address(own),
        )
        if not self.kernels.write_sightings(task, &listing):
            raise MemoryError
        return {
            "features": features.T, "axes": axes, "order": order, "own": own, "row": lists[0][:total],
            "slot": lists[1][:total], "by_agent": (lists[2][:total], firsts[0]),
            "by_agent_and_group": (lists[3][:total], firsts[1]),
        }

    def units(self, alive):
        cdef Task* task = &self.task
        cdef Field field = task.field
        cdef int64_t world, row, total = 0
        task.alive = <uint8_t*>self._data("alive", alive, boolean, (self.num_worlds, field.num_agents))
        task.count = self.num_worlds
        for world in range(task.count):
            for row in range(field.num_units):
                total += task.entities[(world * field.num_rows + row) * field.num_columns + field.present] != 0
        features = empty((task.layers[0].inputs, total + PAD), dtype=float32, device="cpu")
        sizes = empty(2 * task.count, dtype=int32, device="cpu")
        if not self.kernels.write_units(task, <float*>_address(features), total + PAD, <int32_t*>_address(sizes)):
            raise MemoryError
        sizes = sizes.long()
        return features[:, :total].T, (repeat_interleave(sizes, output_size=total), sizes.cumsum(0) - sizes)


cdef inline int _check_range(str name, const int64_t* values, int64_t count, int64_t limit) except -1:
    cdef int64_t i
    for i in range(count):
        if not 0 <= values[i] < limit:
            raise IndexError(f"{name} should lie in 0 to {limit - 1}, got {values[i]}")
    return 0


cdef void work_on(void* call, int part) noexcept nogil:
    (<_Network>call).kernels.work(&(<_Network>call).task)


cdef struct Matrices:
    const Kernels* kernels
    const int64_t* table  # [matrix, 4]: the addresses of it and of its result, its rows and its columns
    int count, num_parts
    bint out_of_memory


cdef void orthogonalise_part(void* given, int part) noexcept nogil:
    cdef Matrices* job = <Matrices*>given
    cdef const int64_t* row
    while part < job.count:
        row, part = job.table + 4 * part, part + job.num_parts
        if not job.kernels.orthogonalise(<float*><uintptr_t>row[0], <float*><uintptr_t>row[1], row[2], row[3]):
            job.out_of_memory = True


def orthogonalise(variant, int threads, matrices):
    matrices = [np.ascontiguousarray(one, _FLOAT) for one in matrices]
    results = [np.empty_like(one) for one in matrices]
    rows = [
        (<uintptr_t>start_of(matrix), <uintptr_t>start_of(result), *matrix.shape)
        for matrix, result in zip(matrices, results)
    ]
    table = np.array(sorted(rows, key=lambda row: -row[2] * row[3]), _LONG).reshape(len(rows), 4)  # for fair shares
    cdef const Kernels* kernels = <const Kernels*><uintptr_t>_KERNELS[variant]
    cdef Matrices job = Matrices(kernels, <int64_t*>start_of(table), len(rows), min(threads, len(rows)), False)
    share(orthogonalise_part, &job, job.num_parts)
    if job.out_of_memory:
        raise MemoryError
    return results
