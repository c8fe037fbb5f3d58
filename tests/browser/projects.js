// The projects that the tests look at.

import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
export const SERVICE = "src/main/java/library/loans/DefaultLoanService.java";

/** A copy of the sample application, with markup in one of its checks. */
export function library(folder) {
  const root = join(folder, "library");
  cpSync(new URL("../apps/library", import.meta.url), root, { recursive: true });
  edit(root, SERVICE, "Too many open loans", MARKUP);
  return root;
}

export function edit(root, file, before, after) {
  writeFileSync(join(root, file), readFileSync(join(root, file), "utf8").replace(before, after));
}

const claim = (statement, file, line, quote) => ({ statement, evidence: [{ file, line, quote }] });

/** What a model might say of two of the library's flows. */
export const ANSWERS = {
  "POST /loans": {
    purpose: `Lends a book. ${MARKUP}`,
    confidence: 0.9,
    business_rules: [
      claim("Fines must be paid before borrowing.", SERVICE, 52, "if (member.owesMoreThan(MAX_FINES_IN_CENTS))"),
      claim(`At most five loans are open. ${MARKUP}`, SERVICE, 56, MARKUP),
      claim("An ISBN has 13 digits.", "LoanRequest.java", 6, '@Pattern(regexp = "\\\\d{13}")'),
    ],
  },
  "DELETE /loans/{id}": {
    purpose: "Takes a book back.",
    confidence: 0.9,
    business_rules: [claim("Each late day costs 25 cents.", SERVICE, 18, "DAILY_FINE_IN_CENTS = 25")],
  },
};

/** 300 routes over 80 tables, and `POST /everything`, which has over 1,500 steps, a gap and a possible call. */
export function large(folder) {
  const root = join(folder, "large");
  const each = (total, write) => Array.from({ length: total }, (_, n) => write(n)).join("");
  const step = (n) => `
def step${n}(order):
    if order.size > ${n}:
        raise ValueError("too large")
    db.execute("SELECT * FROM t${n % 80}")
    db.execute("DELETE FROM t${(n * 7) % 80}")
    if order.urgent:
        db.execute("UPDATE t${(n * 3) % 80} SET a = 1")
`;
  const source = `import sqlite3
from flask import Flask
app = Flask(__name__)
db = sqlite3.connect("large.db")
class Store:
    def keep(self):
        pass
class SqlStore(Store):
    def keep(self):
        db.execute("INSERT INTO t0 VALUES (1)")
${each(300, step)}
${each(299, (n) => `@app.get("/r${n}")\ndef r${n}(order):\n    step${n}(order)\n`)}
${each(15, (n) => `def part${n}(order):\n${each(20, (m) => `    step${n * 20 + m}(order)\n`)}`)}
@app.post("/everything")
def everything(order, store: Store):
    getattr(order, order.action)()
    store.keep()
${each(15, (n) => `    part${n}(order)\n`)}`;
  mkdirSync(root);
  writeFileSync(join(root, "app.py"), source);
  return root;
}
