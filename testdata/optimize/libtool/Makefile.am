lib_LTLIBRARIES = libmix.la
libmix_la_SOURCES = mix.c
libmix_la_LDFLAGS = -export-symbols-regex '^mix'
bin_PROGRAMS = app
app_SOURCES = app.c
app_LDADD = libmix.la
