/* The Python extension pycalc, whose one function is sum(formula, n). */
#include <Python.h>

#include "calc.h"

static PyObject *sum(PyObject *self, PyObject *args) {
  const char *formula;
  unsigned long n;
  if (!PyArg_ParseTuple(args, "sk", &formula, &n))
    return NULL;
  return PyLong_FromUnsignedLong(calc_sum(formula, n));
}

static PyMethodDef methods[] = {{"sum", sum, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "pycalc", NULL, 0, methods};

PyMODINIT_FUNC PyInit_pycalc(void) { return PyModule_Create(&module); }
