#include "daemon/config/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns the power of 1,024, or -1. */
static int read_unit(const char *text)
{
    static const char letters[] = "kmgt";
    const char *letter = *text ? strchr(letters, tolower((unsigned char)*text)) : NULL;
    const char *rest = letter ? text + 1 : text;

    if (*rest && strcasecmp(rest, "b") != 0 && !(letter && strcasecmp(rest, "ib") == 0))
        return -1;
    return letter ? (int)(letter - letters) + 1 : 0;
}

bool size_parse(const char *text, uint64_t *size)
{
    static const char digits[] = "0123456789";
    size_t whole = strspn(text, digits);
    size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
    const char *unit = text + whole + (decimals > 0 ? decimals + 1 : 0);
    int power = read_unit(unit + strspn(unit, " "));

    if (whole == 0 || power < 0 || (decimals > 0 && power == 0))
        return false;

    long double bytes = strtold(text, NULL) * (long double)(UINT64_C(1) << (10 * power));

    *size = bytes < 0x1p62L ? (uint64_t)bytes : 0;
    return bytes < 0x1p62L;
}
