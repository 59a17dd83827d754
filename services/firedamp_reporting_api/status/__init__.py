"""How a site stands now: `facts` reads it, `grade` judges it, and `views` puts it as users see it."""
