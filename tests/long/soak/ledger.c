#include "tests/long/soak/ledger.h"

#include <inttypes.h>

#include "tests/long/soak/crowd.h"

static struct buffer entries; /* a byte of facts for each */

uint64_t ledger_open_entry(void)
{
    uint8_t *facts = buffer_reserve(&entries, 1);

    if (!facts)
        give_up("out of memory");
    *facts = 0;
    buffer_commit(&entries, 1);
    return buffer_size(&entries);
}

void ledger_note(uint64_t entry, enum fact fact)
{
    if (entry == 0 || entry > buffer_size(&entries))
        give_up("nobody made entry %" PRIu64, entry);

    uint8_t *facts = buffer_data(&entries) + entry - 1;

    *facts |= (uint8_t)(fact == FACT_DONE && (*facts & FACT_DONE) ? FACT_DONE_AGAIN : fact);
}

struct balance ledger_balance(void)
{
    struct balance balance = {0};

    for (size_t i = 0; i < buffer_size(&entries); i++) {
        uint8_t facts = buffer_data(&entries)[i];

        if (facts & FACT_DONE)
            balance.wrong += (facts & (FACT_DONE_AGAIN | FACT_WITHDRAWN)) != 0;
        if (!(facts & FACT_PROMISED))
            continue;
        balance.promised++;
        if (facts & FACT_DONE)
            balance.done++;
        else if (facts & FACT_WITHDRAWN)
            balance.withdrawn++;
        else if ((facts & FACT_CANCEL_SENT) && !(facts & FACT_CANCEL_FAILED))
            balance.unheard++;
        else
            balance.owed++;
    }
    return balance;
}
