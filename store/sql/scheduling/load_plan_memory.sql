SELECT body FROM plan_memory;
