from setuptools import Extension, setup

setup(name="pycalc", ext_modules=[Extension("pycalc", ["module.c", "calc.c"])])
