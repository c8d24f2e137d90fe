"use strict";

const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();

const routes = document.getElementById("routes");
// Its validator is on another site.
SwaggerUIBundle({ domNode: routes, url: routes.dataset.description, validatorUrl: null });
