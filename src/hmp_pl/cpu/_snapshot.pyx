"""Tells whether some objects have changed. It compares addresses, so it need not fetch the objects from memory."""

from cpython.dict cimport PyDict_Next, PyDict_Size
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject

cdef extern from "Python.h":
    PyObject* PyFunction_GET_CODE(PyObject* function)

from types import FunctionType


cdef class Snapshot:
    """What some dictionaries and classes hold, the code of some functions, and the classes of some instances."""

    cdef list dictionaries, functions, instances
    cdef list found  # in the order in which `is_current` meets them; held, so that no address is used again

    def __init__(self, namespaces, functions=(), instances=()):
        self.dictionaries = [
            <object>(<PyTypeObject*>one).tp_dict if isinstance(one, type) else one
            for one in namespaces
        ]
        self.functions, self.instances = list(functions), list(instances)
        if not all([isinstance(one, dict) for one in self.dictionaries]):
            raise TypeError("a namespace should be a dict or a class")
        if not all([isinstance(one, FunctionType) for one in self.functions]):
            raise TypeError("only Python's functions have code")
        self.found = [one.__code__ for one in self.functions] + [type(one) for one in self.instances]
        for dictionary in self.dictionaries:
            for item in dict.items(dictionary):
                self.found.extend(item)
            self.found.append(dictionary)  # marks its end

    def is_current(self):
        cdef Py_ssize_t i, position, at = 0, size = PyList_GET_SIZE(self.found)
        cdef PyObject* dictionary
        cdef PyObject* key
        cdef PyObject* value
        for i in range(PyList_GET_SIZE(self.functions)):
            if PyFunction_GET_CODE(PyList_GET_ITEM(self.functions, i)) != PyList_GET_ITEM(self.found, at):
                return False
            at += 1
        for i in range(PyList_GET_SIZE(self.instances)):
            if <PyObject*>Py_TYPE(<object>PyList_GET_ITEM(self.instances, i)) != PyList_GET_ITEM(self.found, at):
                return False
            at += 1
        for i in range(PyList_GET_SIZE(self.dictionaries)):
            dictionary, position = PyList_GET_ITEM(self.dictionaries, i), 0
            if at + 2 * PyDict_Size(<object>dictionary) >= size:
                return False
            while PyDict_Next(<object>dictionary, &position, &key, &value):
                if key != PyList_GET_ITEM(self.found, at) or value != PyList_GET_ITEM(self.found, at + 1):
                    return False
                at += 2
            if dictionary != PyList_GET_ITEM(self.found, at):
                return False
            at += 1
        return True
