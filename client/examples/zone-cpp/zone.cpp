// The zone server of ../zone.lua in C++: an upgrade that survives a deploy, buffs that pause at
// logout, a daily reset and rewards that are shown in order.
//
//     zone [CLOCK] &
//     timerctl --space zone-7 task push commands --payload 'upgrade 7' --wait
#include <cstring>
#include <functional>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>

#include <timerd.h>

namespace
{

std::string payload_of(const timerd_task *task)
{
    return {static_cast<const char *>(task->payload), task->payload_size};
}

class Zone
{
  public:
    Zone(timerd *td, const char *clock) : td(td), clock(clock)
    {
        serve<&Zone::on_build_due>("builds/", true);
        serve<&Zone::on_buff_over>("buffs/", true);
        serve<&Zone::on_reset>("resets", true);
        serve<&Zone::on_reward>("rewards/", false);
        serve<&Zone::on_command>("commands", false);

        // Declared at every start. If it came due while no server ran, it happens now.
        timerd_set(td, "reset/daily",
                   TIMERD_TIMER(.cron = "0 4 * * *", .tz = "Asia/Shanghai", .clock = clock,
                                .queue = "resets", .if_exists = TIMERD_IF_EXISTS_UPDATE));
    }

  private:
    using Wording = std::function<std::string(const timerd_answer &)>;

    timerd *td;
    const char *clock;

    template <void (Zone::*handler)(const timerd_task *)>
    void serve(const char *queue, bool done_on_return)
    {
        auto on_start = [](timerd *, const timerd_task *task, void *zone) {
            (static_cast<Zone *>(zone)->*handler)(task);
        };
        timerd_serve(td, queue, TIMERD_SERVE(.done_on_return = done_on_return), on_start, this);
    }

    // Completes a command when its request has been answered, which is exactly once.
    void reply(timerd_token command, timerd_request request, Wording wording = nullptr)
    {
        struct Reply {
            timerd_token command;
            Wording wording;
        };
        auto on_answer = [](timerd *handle, const timerd_answer *answer, void *data) {
            std::unique_ptr<Reply> reply(static_cast<Reply *>(data));
            std::string text = answer->status != TIMERD_OK ? timerd_status_name(answer->status)
                               : reply->wording            ? reply->wording(*answer)
                                                           : "";
            timerd_done(handle, reply->command, text.data(), text.size());
        };
        if (request < 0)
            timerd_fail_final(td, command, timerd_last_error(td));
        else
            timerd_then(td, request, on_answer, new Reply{command, std::move(wording)});
    }

    // The queue "commands" stands in for the players' connections.
    void on_command(const timerd_task *task)
    {
        std::string verb, subject, detail;

        std::istringstream(payload_of(task)) >> verb >> subject >> detail;
        if (verb == "upgrade")
            reply(task->token, upgrade(subject), [](auto &) { return "started"; });
        else if (verb == "speed_up")
            reply(task->token, speed_up(subject, detail), [](auto &answer) {
                return std::to_string(answer.left / TIMERD_MINUTES(1)) + " minutes left";
            });
        else if (verb == "buff")
            reply(task->token, buff(subject, detail));
        else if (verb == "logout")
            reply(task->token, logout(subject));
        else if (verb == "login")
            reply(task->token, login(subject));
        else if (verb == "reward")
            reply(task->token, reward(subject, detail));
        else
            timerd_fail_final(td, task->token, "no such command");
    }

    // An upgrade is a durable timer. Whichever process serves "builds/" when it is due completes
    // it. Each city has a queue of its own, so a task that keeps failing holds up no other city.

    timerd_request upgrade(const std::string &city)
    {
        return timerd_set(td, ("city/" + city + "/barracks").c_str(),
                          TIMERD_TIMER(.in = TIMERD_HOURS(8), .clock = clock,
                                       .queue = ("builds/city-" + city).c_str(),
                                       .payload = city.c_str(),
                                       .if_exists = TIMERD_IF_EXISTS_FAIL));
    }

    timerd_request speed_up(const std::string &city, const std::string &item)
    {
        // The key makes the item count once, even if a crash has this command run again.
        timerd_once(td, ("item-" + item).c_str(), 0);
        return timerd_shift(td, ("city/" + city + "/barracks").c_str(),
                            TIMERD_SHIFT(.by = -TIMERD_MINUTES(15)));
    }

    void on_build_due(const timerd_task *task)
    {
        std::cout << "city " << payload_of(task) << ": the barracks are ready" << std::endl;
    }

    // A player's timers share a group, so one pause holds them all.

    timerd_request buff(const std::string &player, const std::string &name)
    {
        return timerd_set(td, ("player/" + player + "/" + name).c_str(),
                          TIMERD_TIMER(.in = TIMERD_MINUTES(30), .clock = clock,
                                       .queue = ("buffs/" + player).c_str()));
    }

    timerd_request logout(const std::string &player)
    {
        timerd_pause(td, ("player/" + player + "/").c_str(),
                     TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
        return timerd_queue_pause(td, ("rewards/" + player).c_str());
    }

    timerd_request login(const std::string &player)
    {
        timerd_resume(td, ("player/" + player + "/").c_str(), nullptr);
        return timerd_queue_resume(td, ("rewards/" + player).c_str());
    }

    void on_buff_over(const timerd_task *task)
    {
        std::cout << task->fire->name << " wears off" << std::endl;
    }

    // Each player has a queue of rewards. The next is not shown until this one is done.

    timerd_request reward(const std::string &player, const std::string &prize)
    {
        return timerd_push(td, ("rewards/" + player).c_str(),
                           TIMERD_PUSH(.payload = prize.c_str()));
    }

    void on_reward(const timerd_task *task)
    {
        auto on_chest_open = [](timerd *handle, const timerd_fire *fire, void *) {
            timerd_token token;

            std::memcpy(&token, fire->payload, sizeof token);
            timerd_done(handle, token, nullptr, 0);
        };
        std::cout << task->queue << ": " << payload_of(task) << std::endl;
        timerd_set(td, nullptr,
                   TIMERD_TIMER(.in = TIMERD_MILLIS(100), .on_fire = on_chest_open,
                                .bytes = &task->token, .bytes_size = sizeof task->token));
    }

    void on_reset(const timerd_task *task)
    {
        std::cout << "daily reset " << task->fire->n << std::endl;
    }
};

void on_error(timerd *, const timerd_answer *answer, void *)
{
    std::cerr << "zone: " << answer->message << '\n';
}

} // namespace

int main(int argc, char **argv)
{
    timerd *td;
    int result =
        timerd_open(&td, TIMERD_OPTIONS(.name = "zone", .space = "zone-7", .on_error = on_error));

    if (result < 0) {
        std::cerr << "zone: cannot reach timerd: " << std::strerror(-result) << '\n';
        return 1;
    }

    Zone zone(td, argc > 1 ? argv[1] : "wall");

    if (timerd_sync(td, TIMERD_FOREVER) == TIMERD_OK) {
        std::cout << "zone-7 is open" << std::endl;
        // A server with frames would call timerd_dispatch in each instead.
        while (timerd_run(td, TIMERD_FOREVER) == 0) {
        }
    }
    std::cerr << "zone: " << timerd_last_error(td) << '\n';
    timerd_close(td);
    return 1;
}
