// Starts each part. Those that others read from listen first.

import { startColours } from "./colours.js";
import { count, page } from "./data.js";
import { byId, counted, tell } from "./dom.js";
import { startFilters } from "./filters.js";
import { startGestures } from "./gestures.js";
import { startGuessing } from "./guesses.js";
import { startKeys } from "./keys.js";
import { startLabelling } from "./labelling.js";
import { startLabels, unplaced } from "./labels.js";
import { startLegend } from "./legend.js";
import { startList } from "./list.js";
import { startOverlay } from "./overlay.js";
import { startPlot } from "./plot.js";
import { startSearch } from "./search.js";
import { changed } from "./state.js";
import { startView } from "./view.js";

document.title = page.title;
byId("title").textContent = `${page.title} (${counted(count)})`;
if (unplaced.size) {
  tell(
    `${
      counted(unplaced.size)
    } item(s) are left off: they are empty, or the model knows none of their words.`,
  );
}
document.body.classList.toggle("pictures", Boolean(page.thumbnails));
startLabels();
startColours();
startPlot();
startOverlay();
startFilters();
startList();
startView();
startLegend();
startLabelling();
startSearch();
startGestures();
startKeys();
startGuessing();
changed("listing");
requestAnimationFrame(() => document.body.dataset.ready = "true");
