# Any number of clients share one lock. Two of them are never inside at once.
vars
    idle waiting inside unlocked
rules
    idle >= 1 -> idle' = idle - 1, waiting' = waiting + 1;
    waiting >= 1, unlocked >= 1 ->
        waiting' = waiting - 1, unlocked' = unlocked - 1, inside' = inside + 1;
    inside >= 1 -> inside' = inside - 1, unlocked' = unlocked + 1, idle' = idle + 1;
init
    idle >= 1, waiting = 0, inside = 0, unlocked = 1
target
    inside >= 2
