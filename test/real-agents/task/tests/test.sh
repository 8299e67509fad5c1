#!/bin/bash
grep -cx 42 /tmp/answer >/logs/verifier/reward.txt
