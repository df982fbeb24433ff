/* The workload of the c-pgo benchmark set: argv[1] seeds a table and picks four queries. */
#include "sqlite3.h"
#include <stdio.h>
#include <stdlib.h>
static const char *queries[] = {
  "select k%17, count(*), avg(x), max(s) from t group by 1 order by 2",
  "create index if not exists ts on t(s); select * from t where s > 'c' limit 50",
  "select count(*) from t a join t b on a.k = b.id where a.x > b.x",
  "select id, sum(x) over (partition by k%5 order by id rows 3 preceding) from t",
  "update t set s = upper(s) || 'z' where k%3 = 0",
  "delete from t where id%11 = 0; vacuum",
  "select json_extract(json_object('a', k, 'b', json_array(s, x)), '$.b[0]') from t",
  "create virtual table if not exists f using fts5(s); insert into f select s from t;"
    "select count(*) from f where f match 'a*'",
  "create virtual table if not exists r using rtree(id, lo, hi);"
    "insert or replace into r select id, k, k+9 from t; select * from r where lo < 40",
  "select date('2020-01-01', '+' || k || ' days'), printf('%08.2f', x) from t",
  "select s from t where s like '%a%' except select s from t where s glob '*1*'",
  "analyze; pragma integrity_check",
  "savepoint p; alter table t add column extra default 4; rollback to p; release p",
  "create trigger if not exists g after insert on t begin select new.k; end;"
    "insert into t values(1,2,3,'u') on conflict(id) do update set k = k+1",
};
int main(int argc, char **argv) {
  unsigned seed = argc > 1 ? (unsigned)atoi(argv[1]) : 1, n = sizeof queries / sizeof *queries;
  sqlite3 *db; char sql[512], *err = 0;
  srand(seed);
  if (sqlite3_open(":memory:", &db)) return 1;
  snprintf(sql, sizeof sql,
    "create table t(id integer primary key, k, x, s);"
    "with recursive c(i) as (select 1 union all select i+1 from c where i < %d)"
    "insert into t select i, i*%u%%997, i/7.0, printf('%%x %%x', i*2654435761%%65521, i) from c",
    200 + rand() % 1500, seed * 2 + 1);
  if (sqlite3_exec(db, sql, 0, 0, &err)) { fprintf(stderr, "%s\n", err); return 1; }
  for (int i = 0; i < 4; i++)
    if (sqlite3_exec(db, queries[rand() % n], 0, 0, &err)) { fprintf(stderr, "%s\n", err); return 1; }
  return sqlite3_close(db);
}
