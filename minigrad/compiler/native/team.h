/* Sharing out work. The leader does the small jobs alone. It takes a large job's parts
   from the front and its helpers take them from the back, so a thread tends to meet the
   rows that are in its own cache. Parts write to separate places, so the result does not
   depend on who takes which. */
typedef struct { int32_t job; int16_t front, back; } Taken;
typedef struct { _Atomic Taken taken; _Atomic int done; } Tally;
typedef struct { Tally *tally; int leads, job; } Team; /* as one thread sees it */

#define exchange(place, old, new) \
  __c11_atomic_compare_exchange_strong(place, old, new, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#ifdef __x86_64__
#define relax __builtin_ia32_pause
#else
#define relax() (void)0
#endif

static int take(Team *team, int parts) {
  for (;; relax()) {
    Taken now = team->tally->taken, next = now;
    if (now.job < team->job) continue; /* the leader has not got here yet */
    if (now.job > team->job || now.front + now.back == parts) return -1;
    int part = team->leads ? next.front++ : parts - ++next.back;
    if (exchange(&team->tally->taken, &now, next)) return part;
  }
}

#define share(parts, call)                                                          \
  if (team->job++, team->leads)                                                     \
    team->tally->done = 0, team->tally->taken = (Taken){team->job};                 \
  for (int part; (part = take(team, parts)) >= 0; team->tally->done++) call;        \
  while (team->leads && team->tally->done < parts) relax()

typedef void Stretch(void **memory, Team *team);
typedef struct { Stretch *run; void **memory; Tally *tally; } Task;
static Task *_Atomic posted;
static _Atomic int inside; /* how many helpers may be looking at the posted task */

void alone(Stretch *run, void **memory) { run(memory, &(Team){&(Tally){}, 1}); }

/* One task is posted at a time. The leader of another does all of its own work. */
void lead(Stretch *run, void **memory) {
  _Alignas(64) Tally tally = {};
  Task task = {run, memory, &tally}, *none = 0;
  int ours = exchange(&posted, &none, &task);
  run(memory, &(Team){&tally, 1});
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
      if (task) task->run(task->memory, &(Team){task->tally});
      inside--, idle = 0;
    }
}
