# TIMERD_ADD_CFLAG(VARIABLE, FLAG)
# Appends FLAG to VARIABLE if the C compiler knows it.
AC_DEFUN([TIMERD_ADD_CFLAG], [
    AC_MSG_CHECKING([whether $CC accepts $2])
    timerd_saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $2"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
                      [AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
    CFLAGS=$timerd_saved_CFLAGS
])
