/* Sharing out work. The parts of all the jobs are numbered in order. Each thread takes
   the next number until a job has none left, and then waits for those in progress.
   Parts write to separate places, so it makes no difference who takes which. */
typedef struct { _Atomic int taken, done; } Team;

static inline int take(Team *team, int end) {
  for (int next = team->taken; next < end;)
    if (__c11_atomic_compare_exchange_weak(&team->taken, &next, next + 1,
                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return next;
  return end;
}

#define share(parts, job)                                             \
  for (int part; (part = take(team, first + parts) - first) < parts;) \
    job, team->done++;                                                \
  for (first += parts; team->done < first;) relax()

#ifdef __x86_64__
#define relax __builtin_ia32_pause
#else
#define relax() (void)0
#endif

typedef void Stretch(void **memory, Team *team);
typedef struct { Stretch *run; void **memory; Team team; } Task;
static Task *_Atomic posted;
static _Atomic int inside; /* how many helpers may be looking at the posted task */

void alone(Stretch *run, void **memory) { run(memory, &(Team){0}); }

/* One task is posted at a time. The leader of another does all of its own work. */
void lead(Stretch *run, void **memory) {
  Task task = {run, memory}, *none = 0;
  int ours = __c11_atomic_compare_exchange_strong(&posted, &none, &task,
                                                  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  run(memory, &task.team);
  if (ours)
    for (posted = 0; inside;) relax();
}

/* Waking a thread can take as long as a small step does. So a helper keeps watch for
   a fraction of a millisecond after each task, in case the next is on its way. */
void help(void) {
  for (int idle = 0; idle < 1 << 14; idle++, relax())
    if (posted) {
      inside++;
      Task *task = posted;
      if (task) task->run(task->memory, &task->team);
      inside--, idle = 0;
    }
}
