/** However often the result is called, `refresh` runs once at a time, and once more if it was called meanwhile. */
export function oneAtATime(refresh: () => Promise<void>): () => Promise<void> {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await refresh();
      }
    } finally {
      running = false;
    }
  };
}
