#include "tests/bench/cluster.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void cluster_start(struct cluster *cluster)
{
    int ends[2];

    VERIFY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    VERIFY((cluster->pid = fork()) >= 0);
    if (cluster->pid == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execlp("python3", "python3", settings.cluster, settings.parent_folder, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    cluster->link = fdopen(ends[0], "r");
    if (!cluster->link || !fgets(cluster->url, sizeof cluster->url, cluster->link))
        give_up("PostgreSQL does not start");
    cluster->url[strcspn(cluster->url, "\n")] = '\0';
    cluster->connection = PQconnectdb(cluster->url);
    VERIFY(PQstatus(cluster->connection) == CONNECTION_OK);
    sync();
}

void cluster_stop(struct cluster *cluster)
{
    PQfinish(cluster->connection);
    fclose(cluster->link);
    waitpid(cluster->pid, NULL, 0);
}

double cluster_ask(const struct cluster *cluster, const char *sql)
{
    PGresult *result = PQexec(cluster->connection, sql);
    double number = PQntuples(result) > 0 ? strtod(PQgetvalue(result, 0, 0), NULL) : 0;

    if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
        give_up("%s", PQerrorMessage(cluster->connection));
    PQclear(result);
    return number;
}
