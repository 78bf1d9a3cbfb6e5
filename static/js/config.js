// What the server tells a vetting page's scripts.

export const config = JSON.parse(document.getElementById("config").textContent);

/** The address of one candidate's `card`, `candidate` page or `stamp`. */
export const urlOf = (name, row) => config.urls[name].replace(/0$/, row);

export const answerNamed = (name) => config.answers.find((answer) => answer.name === name);
