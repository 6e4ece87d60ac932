/*
 * Tasks are pushed into a group of queues that share a rate, and one queue may have a slower rate
 * of its own. Their lease clock is manual. No stretch of that clock's time may have more starts
 * than a rate allows, even after idling, a crash or a pack. While nothing goes wrong, the group
 * must use its whole rate, its queues must take turns, and waiting must cost no attempt.
 */
#ifndef TESTS_SIM_SCENES_MASS_MAIL_H
#define TESTS_SIM_SCENES_MASS_MAIL_H

void play_mass_mail(void);

#endif
